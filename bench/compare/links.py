"""The trial of a link. Both of its sites share the broker's CPU, and both count."""
import os
from contextlib import ExitStack
from dataclasses import replace

from admin import call
from contenders import HOST, Contender, Site
from processes import Method, free_ports, generate, require_pinned, running

EVERYTHING = {"allow": ["#"]}


def run_link(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    """The publishers are at the site that dials, and the subscribers at the other."""
    os.sync()
    with ExitStack() as stack:
        sites, pids = [], []
        for name in "near", "far":
            port, admin_port = free_ports()
            sites.append(replace(site, folder=site.folder / name, port=port, admin_port=admin_port))
            sites[-1].folder.mkdir()
            pids.append(stack.enter_context(running(contender, sites[-1], {method.broker_cpu})))
        near, far = sites
        call(far, "PUT", "profiles/anonymous",
             {"publish": EVERYTHING, "subscribe": {"allow": ["#", "$SYS/mesh"]}})
        call(near, "PUT", "links/far", {"url": f"mqtt://{HOST}:{far.port}", "export": EVERYTHING})
        figures = generate(contender, near, pids, method,
                           ["qos1", "--subscriber-broker", f"{HOST}:{far.port}"])
        for pid in pids:
            require_pinned(pid, {method.broker_cpu})
    return figures
