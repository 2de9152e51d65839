"""Describes the flags and arguments of each verb. The verb "" is the command itself."""

import click
from commands import root


def describe(parameter):
    if isinstance(parameter, click.Argument):
        abilities = {"takes a value": True, "repeats": parameter.nargs == -1}
    else:
        abilities = {
            "takes a value": not (parameter.is_flag or parameter.count),
            "stands alone": parameter.is_flag or parameter.count or parameter._flag_needs_value,
            "repeats": parameter.multiple,
        }
    return {
        "keyword": parameter.name,
        "type": parameter.type.name.removesuffix(" range"),
        "abilities": [name for name, has in abilities.items() if has],
        "choices": parameter.type.to_info_dict().get("choices", []),
        "required": parameter.required,
    }


def parameters(command, context):
    every = command.get_params(context)
    arguments = [parameter for parameter in every if isinstance(parameter, click.Argument)]
    flags = {flag: each for each in every if each not in arguments for flag in each.opts + each.secondary_opts}
    named = flags | {f"argument {number}": argument for number, argument in enumerate(arguments, 1)}
    return {name: describe(parameter) for name, parameter in named.items()}


def main(_):
    top = click.Context(root(), **root().context_settings)
    verbs = {name: root().get_command(top, name) for name in root().list_commands(top)}
    described = {name: parameters(verb, click.Context(verb, top)) for name, verb in verbs.items()}
    return described | {"": parameters(root(), top)}
