"""Lists the method and path of each route that `camel-rp view` would serve."""

from unittest import mock

from aiohttp import web
from commands import invoke


def main(folder):
    with mock.patch.object(web, "run_app") as served:
        invoke(["view", folder, "--port", 0])
    return [(route.method, route.resource.canonical) for route in served.call_args.args[0].router.routes()]
