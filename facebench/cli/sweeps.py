from facebench.cli.hydra_app import launch, parse


def run(arguments):
    parse(arguments)
    launch(arguments)
