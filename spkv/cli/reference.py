"""Prints docs/commands.md, which is generated from the commands themselves."""

import inspect

import click

from spkv.cli.catalogue import GROUPS
from spkv.cli.stage_command import stage_command

INTRODUCTION = """\
# Commands

This page is generated from the code by `make docs`. `spkv COMMAND --help` shows the same text.

Options come first, then the inputs, then the output. Results go to stdout and logs to stderr. The exit status
is 1 for a mistake in the input, 2 for one on the command line, and 130 after Ctrl-C.

Every option can also stand in a TOML file for `--config`, in a table named after the command. Flags beat the
file, and the file beats the defaults.

```toml
[train-ubm]
components = 512
where = ["gender=f"]
```

For completion, add `eval "$(_SPKV_COMPLETE=bash_source spkv)"` to `~/.bashrc`, or the same with `zsh_source`
to `~/.zshrc`.
"""
SHARED = ("config", "force", "jobs", "cluster", "shard")


def reference() -> str:
    index, pages = [], []
    shared: dict[str, str] = {}
    for title, commands in GROUPS.items():
        index.append(f"| {title} | {', '.join(f'[`{name}`](#{name})' for name in commands)} |")
        for name in commands:
            command = stage_command(name)
            context = click.Context(command, info_name=f"spkv {name}")
            rows = {
                each.name: _row(each, context) for each in command.params if isinstance(each, click.Option)
            }
            shared |= {key: row for key, row in rows.items() if key in SHARED}
            pages.append(_page(name, command, context, rows))
    header = [
        "| Stage | Commands |",
        "|---|---|",
        *index,
        "",
        "## Shared options",
        "",
        *_table([*shared.values()]),
    ]
    return "\n".join([INTRODUCTION, *header, "", *pages]).rstrip() + "\n"


def _page(name: str, command: click.Command, context: click.Context, rows: dict[str, str]) -> str:
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    paragraphs = [f"## {name}", f"```\n{usage}\n```"]
    for text in inspect.cleandoc(command.help or "").split("\n\n"):
        paragraphs.append(f"```{text[1:]}\n```" if text.startswith("\b") else text)
    if own := [row for key, row in rows.items() if key not in SHARED]:
        paragraphs.append("\n".join(_table(own)))
    if shared := [f"`--{key}`" for key in SHARED if key in rows]:
        paragraphs.append(f"Shared options: {', '.join(shared)}.")
    return "\n\n".join(paragraphs) + "\n"


def _row(option: click.Option, context: click.Context) -> str:
    flags, text = (each.replace("|", "\\|") for each in option.get_help_record(context) or ("", ""))
    return f"| `{flags}` | {' '.join(text.split())} |"


def _table(rows: list[str]) -> list[str]:
    return ["| Option | Meaning |", "|---|---|", *rows]


if __name__ == "__main__":
    print(reference(), end="")
