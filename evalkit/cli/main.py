"""The `evalkit` command: pick a subcommand, and show its errors without a traceback."""

import argparse
import contextlib
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib import import_module

from evalkit import __version__
from evalkit.errors import EvalkitError, unknown_name

# A command's module is imported only when it runs, so that --help answers at once.
COMMANDS = {
    "run": ("run", "mix, enhance, recognise and report a grid; with no arguments, the demo"),
    "add": ("add", "add an enhancer, a measure or a recogniser to a finished run"),
    "train": ("train", "train a run's recognisers and enhancers, and print where they are"),
    "tune": ("tune", "search an enhancer's parameters on development speakers"),
    "report": ("report", "rebuild tables, figures and the page from stored runs"),
    "archive": ("archive", "copy a run's counts and main tables, without audio or transcripts, to publish"),
    "mix": ("mix", "add noise to a file or a corpus"),
    "enhance": ("enhance", "enhance a file or a corpus"),
    "features": ("features", "compute the features of a file or a corpus"),
    "align": ("align", "align clean test speech with its transcripts, to words and HMM states"),
    "score": ("score", "count the errors of hypotheses against references"),
    "list": ("listing", "show the enhancers, recognisers, corpora, noises, measures and recipes"),
    "cache": ("cache", "show the size of the cache, and prune it"),
    "doctor": ("doctor", "check Kaldi, the cache and the optional parts"),
}
_BAD_INPUT = 2
_SIGNALLED = 128
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _Terminated(KeyboardInterrupt):
    """Its argument is the signal."""


def program() -> int:
    """`main`, in a process of its own."""
    # Libraries make many lasting objects as they load, and the collector would scan those again and again.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    if not argv or argv[0].startswith("-"):
        parser = _overview()
        parser.parse_args(argv)
        parser.print_help()
        return 0
    try:
        with _ending_as_on_ctrl_c():
            return _dispatch(argv[0], argv[1:])
    except KeyboardInterrupt as interrupt:
        print("\nInterrupted. Finished work is kept: the same command goes on from here.", file=sys.stderr)
        return _SIGNALLED + (interrupt.args[0] if isinstance(interrupt, _Terminated) else signal.SIGINT)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python would complain again while exiting.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        from kaldi_bridge.errors import KaldiError

        if not isinstance(error, EvalkitError | KaldiError | OSError):
            raise
        print(f"evalkit: error: {error}", file=sys.stderr)
        return _BAD_INPUT


@contextlib.contextmanager
def _ending_as_on_ctrl_c() -> Iterator[None]:
    """So that `kill` and a closed terminal also stop Kaldi's programs and cancel cluster jobs."""

    def terminate(number: int, frame: object) -> None:
        raise _Terminated(number)

    with contextlib.ExitStack() as restore:
        for number in (signal.SIGTERM, signal.SIGHUP):
            # Under nohup, the hang-up stays ignored.
            if (
                threading.current_thread() is threading.main_thread()
                and signal.getsignal(number) == signal.SIG_DFL
            ):
                restore.callback(signal.signal, number, signal.signal(number, terminate))
        yield


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="evalkit",
        usage="evalkit COMMAND ...",
        description="Does this speech enhancer help recognition, by how much, and why?\n\ncommands:\n"
        + "\n".join(f"  {name:10}{summary}" for name, (_, summary) in COMMANDS.items()),
        epilog="`evalkit COMMAND --help` shows a command's arguments.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"evalkit {__version__}")
    return parser


def _dispatch(name: str, argv: Sequence[str]) -> int:
    if name not in COMMANDS:
        raise unknown_name("command", name, COMMANDS)
    # evalkit spreads its work over processes; library threads would only compete with them.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    module, summary = COMMANDS[name]
    command = import_module(f"evalkit.cli.{module}")
    parser = argparse.ArgumentParser(
        prog=f"evalkit {name}",
        description=summary[0].upper() + summary[1:] + ".",
        suggest_on_error=True,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    arguments = parser.parse_intermixed_args(argv)
    from evalkit.cli.messages import show_messages

    with show_messages():
        return command.main(arguments)
