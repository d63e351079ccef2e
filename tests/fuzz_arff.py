"""Fuzzes the ARFF parser with atheris: ``make fuzz``."""

import io
import sys

SAMPLE = r"""% A comment, with a ' in it
@RELATION 'all kinds'

@Attribute 'body mass' REAL % in kg
@attribute	count	INTEGER
@attribute kind{1, 'big one'}
@attribute "note" string
@attribute seen date "yyyy-MM-dd HH:mm"

@DATA
1.5,2,'big one','it\'s 50% {ok}','2024-01-31 10:00'
?,-3,1,'?',?,{2.5}
{1 7, 3 "a\nb"}
{0 4,2 'big one'}, {3} % a weight
{}
"""


def try_bytes(data):
    """Parses ``data`` as ARFF. Any exception other than ValueError is a bug, and reaches the caller."""
    from ckmeans._tables.arff import Arff
    from ckmeans._tables.text import Text

    try:
        source = Arff(Text(io.BytesIO(data)))
        values, positions = source.numeric(list(range(len(source.names))))
    except ValueError:
        return "refused"
    assert not positions or values.shape == (len(source.texts([0])[0]), len(positions))
    return "read"


if __name__ == "__main__":
    import pathlib
    import tempfile

    import atheris

    with atheris.instrument_imports(include=["ckmeans._tables"]):
        try_bytes(SAMPLE.encode())
    with tempfile.TemporaryDirectory() as corpus:
        pathlib.Path(corpus, "sample").write_text(SAMPLE, "utf-8")
        atheris.Setup([*sys.argv, corpus], try_bytes)
        atheris.Fuzz()
