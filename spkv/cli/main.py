"""The `spkv` command."""

import sys

import click

from spkv import __version__
from spkv.cli import signals
from spkv.cli.advice import flags_of, hint_for
from spkv.cli.catalogue import GROUPS, SUMMARIES
from spkv.errors import SpkvError, UsageError, did_you_mean
from spkv.parallel.process import tune_process


class Commands(click.Group):
    """Lists the commands from the catalogue, and imports only the one that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command '{cmd_name}'.{did_you_mean(cmd_name, SUMMARIES)}")
        from spkv.cli.stage_command import stage_command

        return stage_command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, SUMMARIES))
        for title, commands in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])

    def invoke(self, ctx: click.Context) -> None:
        try:
            with signals.interruptible():
                super().invoke(ctx)
        except click.NoSuchOption as error:
            if error.ctx and (hint := hint_for(error.option_name, flags_of(error.ctx.command))):
                raise click.UsageError(f"No such option '{error.option_name}'. {hint}", error.ctx) from error
            raise
        except UsageError as error:
            raise click.UsageError(str(error)) from error
        except SpkvError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            raise click.ClickException(cause) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Use fewer workers or smaller models.") from error
        except KeyboardInterrupt:
            click.echo("Interrupted. Run the same command again to resume.", err=True)
            sys.exit(signals.interrupted_status())


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def spkv() -> None:
    """Speaker verification, from recordings to DET curves. Try `spkv recipe demo`."""


def main() -> None:
    tune_process()
    signals.interrupt_on_signals()
    spkv(prog_name="spkv")
