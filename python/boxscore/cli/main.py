"""Parses the command line and prints the answer. Exit status: 0 done, 1 failed, 2 bad input."""

import os
import sys
import warnings
from argparse import REMAINDER, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from typing import Any

import boxscore
from boxscore.cli import commands, options
from boxscore.errors import InputError, InputWarning
from boxscore.output import to_json
from boxscore.text import printable


def _add_outputs(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("output")
    group.add_argument("--plot", metavar="FILE", help="a .png, .svg or .pdf")
    group.add_argument("--report", metavar="FILE.html")
    group.add_argument("--images", metavar="FOLDER", help="to show the worst images in the report")
    example = 'such as "AP50>=0.7" or "person:precision@recall0.8>=0.6"; exits with 1 if it fails'
    group.add_argument("--require", action="append", default=[], metavar="RULE", help=example)
    options.add_target(parser)
    options.add_rules(parser)
    return group


def _add_one_model(parser: ArgumentParser) -> None:
    parser.add_argument("truth", help="a file, folder or glob; or a saved result alone")
    parser.add_argument("predictions", nargs="?")
    group = _add_outputs(parser)
    group.add_argument(
        "--baseline", metavar="FILE", help="a saved result, the output of --json, or predictions"
    )
    group.add_argument(
        "--max-drop",
        type=float,
        default=0.0,
        metavar="AP",
        help="how far AP may fall below the baseline's",
    )
    group.add_argument(
        "--save", metavar="FILE", help="the result, for compare, threshold and --baseline"
    )
    group = parser.add_argument_group("scale")
    group.add_argument(
        "--keep-boxes", action=BooleanOptionalAction, help="by default, up to 1 GB of files"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster")


def build_parser() -> ArgumentParser:
    parser = ArgumentParser("boxscore", description=boxscore.__doc__)
    parser.add_argument("--version", action="version", version=boxscore.__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, usage: str) -> ArgumentParser:
        own = subparsers.add_parser(
            name,
            help=summary,
            description=summary,
            usage=f"boxscore {name} {usage}",
            allow_abbrev=False,
        )
        if name != "run":
            own.add_argument("--json", action="store_true", help="print one JSON object")
        return own

    _add_one_model(command("eval", "score predictions", "TRUTH PREDICTIONS [options]"))

    own = command(
        "threshold", "choose the score threshold to deploy", "TRUTH PREDICTIONS [options]"
    )
    own.add_argument("--class", dest="name", help="one class, in place of all pooled")
    own.add_argument("--per-class", action="store_true", help="a threshold for each class")
    _add_one_model(own)

    own = command("compare", "compare models", "TRUTH [NAME=]PREDICTIONS... [options]")
    own.add_argument(
        "paths", nargs="+", help="the truth and each model's predictions, or saved results"
    )
    own.add_argument("--recalls", type=options.numbers, default=[0.5, 0.8], metavar="R,...")
    own.add_argument(
        "--replicates", type=int, default=1000, metavar="N", help="of the bootstrap; 0 for none"
    )
    own.add_argument("--seed", type=int, default=0)
    _add_outputs(own)

    own = command(
        "sweep", "find the best NMS setting for raw predictions", "TRUTH PREDICTIONS [options]"
    )
    own.add_argument("truth")
    own.add_argument("predictions")
    own.add_argument("--ious", type=options.numbers, metavar="T,...", help="the NMS thresholds")
    own.add_argument("--min-scores", type=options.numbers, metavar="S,...", help="the score floors")
    own.add_argument("--metric", default="AP", help="the figure to maximise")
    own.add_argument("--plot", metavar="FILE", help="a .png, .svg or .pdf")
    options.add_rules(own)

    own = command(
        "check", "count what the files hold and look for mistakes", "TRUTH [PREDICTIONS] [options]"
    )
    own.add_argument("truth")
    own.add_argument("predictions", nargs="?")
    options.add_rules(own)

    own = command("convert", "write COCO JSON or Parquet", "SOURCE OUTPUT [options]")
    own.add_argument("source")
    own.add_argument("output", help="a name that ends in .json or .parquet")
    own.add_argument("--predictions", action="store_true", help="the source holds predictions")
    own.add_argument("--truth", help="it holds predictions, to be given this truth's ids")
    options.add_reading(own)

    own = command(
        "run", "run a script with boxscore in place of pycocotools", "[-m] SCRIPT [ARGUMENTS]"
    )
    own.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT is a module")
    own.add_argument("script")
    own.add_argument("arguments", nargs=REMAINDER)
    return parser


def _run_script(arguments: Namespace) -> None:
    import runpy

    script = arguments.script
    if not arguments.is_module and not os.path.exists(script):
        sys.exit(_refuse(f"{script}: no such file"))
    sys.argv = [script, *arguments.arguments]
    sys.path.insert(
        0, os.getcwd() if arguments.is_module else os.path.dirname(os.path.realpath(script))
    )
    boxscore.patch()
    if arguments.is_module:
        runpy.run_module(script, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(script, run_name="__main__")


def _refuse(message: str) -> int:
    print(f"boxscore: error: {printable(message)}", file=sys.stderr)
    return 2


def _answer(arguments: Namespace) -> int:
    commands.require_distinct_files(arguments)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        answer = getattr(commands, f"run_{arguments.command}")(arguments)
    findings = list(dict.fromkeys(printable(str(warning.message)) for warning in caught))
    if arguments.json:
        text = to_json(
            answer.data
            | {"warnings": list(dict.fromkeys([*answer.data.get("warnings", ()), *findings]))}
        )
    else:
        text = "\n\n".join(
            filter(None, (p if isinstance(p, str) else p.to_text(None) for p in answer.parts))
        )
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    for finding in findings if arguments.command != "check" else ():
        print(f"boxscore: warning: {finding}", file=sys.stderr)
    return 0 if answer.passed else 1


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if arguments.command == "run":
        _run_script(arguments)
        return 0
    try:
        return _answer(arguments)
    except InputError as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("there is not enough memory; --no-keep-boxes streams the predictions")
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would complain
        return 141
