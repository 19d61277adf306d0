"""What programs can be written against, found in what was built."""

import functools
import importlib
import inspect
import re

from support.lab import experiments
from support.package import make_importable
from support.program import ROOT, output

MODULES = """sprat sprat.ctransformers sprat.nn sprat.nn.functional sprat.nn.init sprat.nn.utils
    sprat.ops sprat.optim sprat.ray sprat.torch"""
MADE_BY_SPRAT = ("AsyncStream", "Model", "Stream", "Tensor")


def subcommands():
    listed = output("--help").split("Commands:")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listed, re.M)


def flags_of(command):
    """Each spelling in the help of a command such as "sprat run", with its value's name or ""."""
    lines = re.findall(r"^  (-[\w,-]+)(?: (\S+))?", output(*command.split()[1:], "--help"), re.M)
    return {flag: value for spellings, value in lines for flag in spellings.split(",")}


@functools.cache
def commands_and_flags():
    commands = ["sprat", *(f"sprat {name}" for name in subcommands())]
    found = {command: set(flags_of(command)) for command in commands}
    for name in experiments():
        command = f"sprat lab run {name}"
        found[command] = set(flags_of(command)) - found["sprat lab"]
    return found


def parameters_of(function):
    """Their names, order and kinds. A default is shown as `=`."""

    def bare(parameter):
        default = parameter.empty if parameter.default is parameter.empty else ...
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature(list(map(bare, parameters)))).replace("Ellipsis", "")


def members_of(name, value):
    if inspect.isfunction(value):
        yield name + parameters_of(value)
        return
    yield name
    if not inspect.isclass(value):
        return
    ours = [each for each in value.__mro__ if each.__module__.startswith("sprat")]
    # What a public base class has is listed with that class.
    exported = {getattr(each, "__name__", "") for _, each in public_values()}
    for each in ours:
        if each is not value and each.__name__ in exported:
            break
        for member, held in (dict.fromkeys(inspect.get_annotations(each)) | vars(each)).items():
            held = getattr(held, "__func__", held)
            is_constructor = member == "__init__" and value.__name__ not in MADE_BY_SPRAT
            if is_constructor or member == "__call__" or not member.startswith("_"):
                arguments = parameters_of(held) if inspect.isfunction(held) else ""
                yield f"{name}.{member}{arguments}"


@functools.cache
def public_values():
    make_importable()
    found = []
    for module in map(importlib.import_module, MODULES.split()):
        lazy = importlib.import_module("sprat._functions").__all__ * (module.__name__ == "sprat")
        found += [(f"{module.__name__}.{x}", getattr(module, x)) for x in module.__all__ + lazy]
    return found


def cpp_headers(header="sprat/sprat.h"):
    """The text of this header and of those that it includes, by name."""
    text = (ROOT / "src" / header).read_text()
    found = {header: text}
    for included in re.findall(r'^#include "(.*)"', text, re.M):
        found |= cpp_headers(included)
    return found


def declared_names(text):
    """Types, functions and fields, up to the internal part of each class."""
    text = re.sub(r"^(  // The rest is internal| private:).*?^};", "", text, flags=re.M | re.S)
    noise = r"//.*|^(class|struct|enum class) \w+;|^ *(namespace |template |using \w+::).*| final"
    text = re.sub(noise, "", text, flags=re.M)
    declaration = r"^(?:  )?(?=\w)[^(=\n]*?(operator\W+?(?=\()|\w+)(?:\(| [=:{]|;|,$)"
    return set(re.findall(declaration, text, re.M))


def surface():
    """A line for each command, route, C function, C++ header and Python name."""
    commands = [" ".join([name, *sorted(flags)]) for name, flags in commands_and_flags().items()]
    service = (ROOT / "src/sprat/server/service.cpp").read_text()
    routes = re.findall(r'\{"(/[^"]*)"', service.split("Route routes[]")[1].split(";")[0])
    functions = re.findall(r"^\w.* (sprat_\w+)\(", (ROOT / "src/sprat/c_api.h").read_text(), re.M)
    python = {line for name, value in public_values() for line in members_of(name, value)}
    cpp = [" ".join([name, *sorted(declared_names(text))]) for name, text in cpp_headers().items()]
    return [*commands, *routes, *functions, *sorted(cpp), *sorted(python)]


if __name__ == "__main__":
    print(*surface(), sep="\n")
