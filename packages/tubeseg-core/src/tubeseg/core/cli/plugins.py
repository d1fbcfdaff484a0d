"""``tubeseg plugins``."""

import click

from tubeseg.core.pipeline.plan import Plan, default_stages
from tubeseg.core.plugins import installed


@click.command()
def plugins() -> None:
    """List the installed plugins and what each provides."""
    registry = installed()
    for distribution, version in registry.versions.items():
        click.secho(f"{distribution} {version}", bold=True)
        provided: dict[str, list[str]] = {}
        for (kind, name), owner in registry.owners.items():
            if owner == distribution:
                provided.setdefault(kind.replace("_", " "), []).append(name)
        provided["problems"] = [
            problem.message for problem in registry.problems if problem.distribution == distribution
        ]
        for kind, names in provided.items():
            if names:
                click.echo(f"  {kind + ':':14}{', '.join(names)}")
    for sentence in Plan(default_stages()).undetectable():
        click.echo(f"warning: {sentence}")
