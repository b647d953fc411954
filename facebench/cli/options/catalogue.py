"""`conform` and `list`."""

from facebench.cli.options.common import AddCommand, device_option


def declare(command: AddCommand) -> None:
    add = command(
        "conform", "catalogue:conform", "check that methods train, save, load and predict the same"
    )
    add("methods", nargs="*", metavar="METHOD", help="default: all")
    device_option(add)

    command("list", "catalogue:show", "show the methods, datasets, metrics and tables")
