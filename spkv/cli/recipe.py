"""`spkv recipe`: hands over to a bundled shell script."""

import os
import shutil
import sys
from pathlib import Path

import click

from spkv.errors import SpkvError, UsageError, did_you_mean
from spkv.io.files.bundled import BUNDLED


def bundled_recipes() -> dict[str, Path]:
    """`demo` is demo/run.sh, and `librispeech/best` is librispeech/best.sh."""
    root = BUNDLED / "recipes"
    scripts = [script for run in sorted(root.glob("*/run.sh")) for script in sorted(run.parent.glob("*.sh"))]
    return {
        script.relative_to(root).with_suffix("").as_posix().removesuffix("/run"): script for script in scripts
    }


@click.command(
    context_settings={"ignore_unknown_options": True},
    add_help_option=False,
    short_help="Run a bundled recipe, or copy one to edit.",
    epilog=f"Recipes: {', '.join(sorted(bundled_recipes()))}",
)
@click.argument("name", required=False, shell_complete=lambda *_: list(bundled_recipes()))
@click.argument("recipe_options", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--copy", metavar="DIR", type=click.Path(path_type=Path), help="Copy the recipes and presets to DIR."
)
def recipe(name: str | None, recipe_options: tuple[str, ...], copy: Path | None) -> None:
    """Run a bundled recipe, or copy one to edit.

    `spkv recipe NAME --help` lists a recipe's own options.

    \b
    Example:
      spkv recipe demo --exp exp/demo
    """
    if name in (None, "-h", "--help"):
        click.echo(click.get_current_context().get_help())
        return
    recipes = bundled_recipes()
    if name not in recipes:
        raise UsageError(f"No recipe '{name}' among {', '.join(recipes)}.{did_you_mean(str(name), recipes)}")
    if copy is None:
        environment = {**os.environ, "SPKV_PYTHON": sys.executable}
        os.execvpe("bash", ["bash", str(recipes[name]), *recipe_options], environment)
    for folder in ("recipes", "conf"):
        if (copy / folder).exists():
            raise SpkvError(f"{copy / folder} exists already. Choose another folder.")
    for folder in ("recipes", "conf"):
        shutil.copytree(BUNDLED / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    click.echo(copy / recipes[name].relative_to(BUNDLED))
