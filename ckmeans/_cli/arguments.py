"""The command's options, and the checks that need no data."""

import argparse
import itertools
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ckmeans._core.data.metric import METRICS
from ckmeans._effort import EFFORTS
from ckmeans._input import parameters as check
from ckmeans._version import __version__
lazy from ckmeans._saving import check_model_path

AUTO_KS = range(2, 11)  # what `-k auto` tries
PICTURE_ENDINGS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
EXAMPLES = {
    "fit": """\
  ckmeans fit iris.csv -k 3 --plot iris.png
  ckmeans fit shops.xlsx -k auto --standardize -o labelled.xlsx
  ckmeans fit shops.csv -k 4 --columns sales,visits --model shops.npz""",
    "predict": """\
  ckmeans predict shops.npz new.csv -o labelled.csv""",
}
# Each option, with the options that it rules out. "range" stands for a range as the value of -k.
CONFLICTS = {
    "online": ("size_min", "size_max", "effort"),
    "by": ("model",),
    "range": ("online", "size_min", "size_max"),
}


class UsageError(ValueError):
    """A mistake in the arguments, for which the command exits with status 2."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def _whole(minimum: int) -> Callable[[str], int]:
    """Returns an argparse type for whole numbers from ``minimum`` up."""

    def convert(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,30}", text) or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"needs a whole number, {minimum} or more, not {text!r}")
        return int(text)

    return convert


def _ks(text: str) -> int | range | str:
    """Parses the value of ``-k``: a number, a range such as ``2..10`` or ``2-10``, or ``auto``."""
    if text.lower() == "auto":
        return "auto"
    found = re.fullmatch(r"([0-9]{1,12})(?:(?:\.\.|-)([0-9]{1,12}))?", text)
    if not found or int(found[1]) < 1 or (found[2] and int(found[2]) < max(int(found[1]), 2)):
        raise argparse.ArgumentTypeError(f"needs a number such as 3, a range such as 2..10, or auto, not {text!r}")
    return range(int(found[1]), int(found[2]) + 1) if found[2] else int(found[1])


def _build() -> _Parser:
    def examples(*names: str) -> dict[str, Any]:
        epilog = "\n".join(["examples:", *(EXAMPLES[name] for name in names)])
        return {"epilog": epilog, "formatter_class": argparse.RawDescriptionHelpFormatter}

    parser = _Parser("ckmeans", description="k-means clusters for the rows of a table.", **examples(*EXAMPLES))
    parser.add_argument("--version", action="version", version=f"ckmeans {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="fit|predict")
    fit = commands.add_parser("fit", help="find clusters", **examples("fit"))
    predict = commands.add_parser("predict", help="label rows with a saved model", **examples("predict"))
    predict.add_argument("saved", metavar="MODEL.npz", help="a model from fit --model")
    for command in (fit, predict):
        command.add_argument("file", metavar="FILE", help="CSV, TSV, xlsx, ARFF, Parquet or .npy; - is stdin")
    k_help = "the clusters, or a range to choose from"
    fit.add_argument("-k", type=_ks, required=True, metavar="3|2..10|auto", help=k_help)

    add = fit.add_argument_group("data").add_argument
    add("--columns", action="append", metavar="A,B", help="use just these (default: those that hold measurements)")
    add("--exclude", action="append", metavar="C", help="leave these out")
    add("--label", metavar="CLASS", help="a known class, to compare the clusters with")
    add("--weight", metavar="W", help="the column of the rows' weights")
    add("--by", metavar="GROUP", help="fit each group of rows on its own")
    missing_help = "for rows with an empty cell (default: skip)"
    add("--missing", choices=("skip", "mean", "error"), default="skip", help=missing_help)
    for reading in (add, predict.add_argument):
        reading("--sheet", metavar="S", help="a workbook's sheet, by name or number (default: the first with numbers)")
        reading("--decimal", choices=(".", ","), metavar=".|,", help="the decimal mark, if the file leaves it open")

    method = fit.add_argument_group("method")
    add = method.add_mutually_exclusive_group().add_argument
    add("--standardize", action="store_true", help="measure each column in its standard deviations")
    add("--standardize-range", dest="standardize", action="store_const", const="range", help="or in its range")
    add = method.add_argument
    add("--metric", choices=METRICS, type=str.lower, default="euclidean")
    add("--center", choices=("auto", "mean"), default="auto", help="mean: not the median, under manhattan")
    add(
        "--init",
        choices=check.INIT_METHODS,
        type=str.lower,
        default="auto",
        help="how to start (default: auto, a search)",
    )
    add("--effort", choices=tuple(EFFORTS), help="how long to search (default: balanced)")
    add("--online", action="store_true", help="move a mean after every row")
    add("--max-iter", type=_whole(1), metavar="N", help="the most iterations")
    add("--size-min", type=_whole(0), metavar="N", help="the fewest rows in a cluster")
    add("--size-max", type=_whole(1), metavar="N", help="the most")
    add("--seed", type=_whole(0), default=0, metavar="N", help="default: 0")

    output = fit.add_argument_group("output").add_argument
    output("--model", metavar="MODEL.npz", help="save the model, for predict")
    output("--plot", metavar="PICTURE.png", help=f"draw the clusters: {', '.join(PICTURE_ENDINGS)}")
    output("--json", action="store_true", help="print one JSON object in place of the report")
    output("-v", "--verbose", action="store_true", help="add each iteration's centers and each cluster's rows")
    for add, default in ((output, None), (predict.add_argument, "-")):
        output_help = "the table plus cluster and distance; - is stdout"
        add("-o", "--output", default=default, metavar="LABELLED", help=output_help)
        add("-q", "--quiet", action="store_true", help="no report, warnings or progress bars")
        add("--threads", type=_whole(1), metavar="N", help="the most to use")
    return parser


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    args = _build().parse_args(argv)
    given = {name: value for name, value in vars(args).items() if value is not None and value is not False}
    if args.command == "fit":
        _check_fit(args, given)
    file_options = ("file", "saved", "output", "model", "plot")
    _check_files({name: given[name] for name in file_options if given.get(name, "-") != "-"})
    return args


def _check_fit(args: argparse.Namespace, given: dict[str, Any]) -> None:
    names = {name: "--" + name.replace("_", "-") for name in given}
    if not isinstance(args.k, int):
        names["range"] = "a range of k"
    for name, others in CONFLICTS.items():
        for other in others:
            if name in names and other in names:
                raise UsageError(f"{names[name]} cannot be used with {names[other]}")
    if args.standardize and METRICS[args.metric].spherical:
        raise UsageError("--metric cosine cannot be used with --standardize")
    if args.json and args.output == "-":
        raise UsageError("--json and -o - would both write to stdout")
    if args.model == "-":
        raise UsageError("--model needs the name of a file")
    if args.plot is not None and not args.plot.lower().endswith(PICTURE_ENDINGS):
        endings = ", ".join(PICTURE_ENDINGS)
        raise UsageError(f"cannot tell the format of {args.plot} from its name; end it with one of {endings}")


def _check_files(paths: dict[str, str]) -> None:
    """Checks that the outputs can be written and overwrite no other file of this run, before a long fit starts."""
    outputs = {name: path for name, path in paths.items() if name not in ("file", "saved")}
    for path in outputs.values():
        if os.path.isdir(path):
            raise UsageError(f"cannot write {path}, which is a folder")
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise UsageError(f"cannot write {path}, because its folder does not exist")
        # If the input is stdin, the shell may have redirected it from this very file.
        if "file" not in paths and os.path.isfile(path) and os.path.samestat(os.stat(path), os.fstat(0)):
            raise UsageError(f"writing {path} would overwrite the input; choose another name")
    for (first, one), (second, other) in itertools.combinations(paths.items(), 2):
        exist = os.path.exists(one) and os.path.exists(other)
        same = os.path.samefile(one, other) if exist else os.path.realpath(one) == os.path.realpath(other)
        if same and second in outputs:
            what = "another output" if first in outputs else "the input"
            raise UsageError(f"writing {other} would overwrite {what}; choose another name")
    if "model" in paths:
        try:
            check_model_path(paths["model"])
        except ValueError as error:
            raise UsageError(str(error)) from None
