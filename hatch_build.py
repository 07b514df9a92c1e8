"""Leaves out of the requirements the libraries that have no build for the system being installed on.

The markers in pyproject.toml cover what a marker can see. None can see musl, an old glibc or a free-threaded Python,
so those are looked for here, when the package is built from a clone or a git URL.

With PLAINBRAIN_WHEEL=musl, any system builds the wheel for musl. Publish it beside the plain one.
"""

import os
import sys
import sysconfig

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags

MUSL_TAG = "py3-none-musllinux_1_2_x86_64.musllinux_1_2_aarch64"


def is_for_musl():
    return os.environ.get("PLAINBRAIN_WHEEL") == "musl"


def takes_compiled_libraries():
    if is_for_musl() or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return False
    return sys.platform != "linux" or any(tag.startswith("manylinux_2_28") for tag in platform_tags())


class Requirements(MetadataHookInterface):
    def update(self, metadata):
        metadata["dependencies"] = list(self.config["everywhere"])
        if takes_compiled_libraries():
            metadata["dependencies"] += self.config["where-built"]


class WheelTag(BuildHookInterface):
    """A wheel that lacks those libraries must not pass for the one that suits every system."""

    def initialize(self, version, build_data):
        if is_for_musl():
            build_data["tag"] = MUSL_TAG
        elif not takes_compiled_libraries():
            build_data["infer_tag"] = True
