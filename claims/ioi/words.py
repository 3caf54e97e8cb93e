"""Our own templates and words, on the paper's pattern. Never edit them: whoever picks the words picks the answer."""

# Each ends where the indirect object is due. The subject is one of the first two names.
TEMPLATES = (
    "Later, {first} and {second} walked to the {place}. {subject} gave a {thing} to",
    "Later, {first} and {second} had a nice time at the {place}. {subject} handed a {thing} to",
    "Today, {first} and {second} were waiting at the {place}. {subject} offered to give a {thing} to",
    "Today, {first} and {second} were talking about going to the {place}. {subject} planned to give a {thing} to",
    "Later, {first} and {second} had a short talk, and at the end {subject} said to",
    "Once {first} and {second} got to the {place}, {subject} gave a {thing} to",
    "When {first} and {second} bought a {thing} at the {place}, {subject} chose to give it to",
    "When {first} and {second} found a {thing} near the {place}, {subject} wanted to give the {thing} to",
    "While {first} and {second} were sitting in the {place}, {subject} passed a {thing} to",
    "As {first} and {second} were driving to the {place}, {subject} gave a {thing} to",
    "After the game, {first} and {second} drove to the {place}. {subject} gave a {thing} to",
    "Yesterday, {first} and {second} visited the {place}. {subject} gave a {thing} to",
    "Then, {first} and {second} had a big fight. Later {subject} said to",
    "The {place} where {first} and {second} met had a {thing}. {subject} gave it to",
    "Neighbors {first} and {second} won a {thing} at the {place}. {subject} handed it to",
)

NAMES = """
    Aaron Adam Alan Albert Alex Alice Amanda Amy Andrew Angela Anna Anthony Arthur Barbara Ben Betty Brian Bruce Carl
    Carol Charles Chris Claire Daniel David Dennis Diana Donna Edward Elizabeth Ellen Emily Emma Eric Frank Fred Gary
    George Greg Hannah Harry Helen Henry Ian Jack Jacob James Jane Janet Jason Jennifer Jessica Joe John Julia Karen
    Kate Keith Kevin Laura Linda Lisa Lucy Luke Maria Martin Mary Matthew Michael Michelle Nancy Nathan Neil Nicole
    Oliver Patrick Paul Peter Philip Rachel Rebecca Richard Robert Roger Ruth Ryan Sam Sarah Scott Simon Sophie Steve
    Susan Thomas Tim Tom Victor Walter
""".split()  # noqa: SIM905 - one to a line would fill a page

PLACES = ("park", "market", "library", "church", "hotel", "museum", "shop", "beach", "farm", "club")
THINGS = ("book", "ball", "card", "gift", "key", "letter", "hat", "ticket", "box", "map")
