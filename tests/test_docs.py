import json

import write_docs
from calibrate import LOWEST_COVERAGE, RESULTS, holm


def test_generated_blocks_are_current():
    assert [path.name for path, text in write_docs.pages().items() if path.read_text("utf-8") != text] == [], (
        "make docs"
    )


def test_the_reference_reports_measure_every_claim():
    for rows in write_docs.reference_rows():
        assert [*write_docs.rows_of("ioi-gpt2"), *rows] == [case.claim.id for case in write_docs.cases()]
        assert {row.verdict for row in rows.values()} == {"pass", "fail", "not_applicable"}


def test_every_effect_is_calibrated():
    found = json.loads(RESULTS.read_bytes())
    assert list(found["claims"]) == [case.claim.id for case in write_docs.cases() if case.claim.kind == "effect"]
    assert all(claim["null"][1] >= 200 and claim["holm_p"] > 0.05 for claim in found["claims"].values())
    assert min(found["coverage"].values()) >= LOWEST_COVERAGE


def test_holms_correction():
    assert holm([0.25, 0.0625, 0.375]) == [0.5, 0.1875, 0.5]
