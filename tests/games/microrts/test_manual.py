import re
from pathlib import Path

MANUAL = Path(__file__).resolve().parents[3] / "docs" / "api.md"


def test_the_examples_of_the_manual_run(capsys):
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    names = {}
    for example in examples:
        exec(compile(example, str(MANUAL), "exec"), names)
    assert "bank_history" in names
    assert "jaxrts-map 1" in capsys.readouterr().out
