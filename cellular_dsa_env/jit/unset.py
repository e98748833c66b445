"""Python raises when a variable is read before it is set. numba would read whatever is there."""

from typing import Any

from numba.core import ir


def add_set_flags(function: Any) -> dict[str, Any]:
    """For each variable that some path leaves unset, add one that says whether it is set."""
    entry = function.blocks[min(function.blocks)]
    joins = [
        (block, store.target.name, store.value)
        for block in function.blocks.values()
        for store in block.find_insts(ir.Assign)
        if getattr(store.value, "op", None) == "phi"
    ]
    flags: dict[str, Any] = {}
    while doubtful := [
        name
        for _, name, phi in joins
        if name not in flags
        and any(each is ir.UNDEFINED or each.name in flags for each in phi.incoming_values)
    ]:
        flags |= {name: entry.scope.redefine("$is_set", entry.loc) for name in doubtful}

    no, yes = (entry.scope.redefine("$is_set", entry.loc) for _ in range(2))
    entry.insert_before_terminator(ir.Assign(ir.Const(False, entry.loc), no, entry.loc))
    entry.insert_before_terminator(ir.Assign(ir.Const(True, entry.loc), yes, entry.loc))
    for block, name, phi in joins:
        if name in flags:
            is_set = ir.Expr.phi(phi.loc)
            is_set.incoming_blocks = [*phi.incoming_blocks]
            is_set.incoming_values = [
                no if each is ir.UNDEFINED else flags.get(each.name, yes)
                for each in phi.incoming_values
            ]
            block.prepend(ir.Assign(is_set, flags[name], phi.loc))
    return flags


def names_read(statement: Any) -> list[str]:
    """The variables whose values a statement uses."""
    if not isinstance(statement, ir.Assign):
        return [each.name for each in statement.list_vars()]
    value = statement.value
    if isinstance(value, ir.Var):  # a comprehension puts its variable aside, whether set or not
        return [] if statement.target.is_temp else [value.name]
    is_use = isinstance(value, ir.Expr) and value.op != "phi"
    return [each.name for each in value.list_vars()] if is_use else []
