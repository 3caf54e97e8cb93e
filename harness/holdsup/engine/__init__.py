"""Running a model: the only code that hooks one."""
