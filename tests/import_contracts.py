"""A contract for import-linter, whose own can forbid named packages but not all others."""

import sys

from importlinter import Contract, ContractCheck, fields, output


class OnlyImports(Contract):
    """`package` imports only itself, the standard library and the `allowed` packages."""

    package = fields.StringField()
    allowed = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        own = graph.find_descendants(self.package) | {self.package}
        permitted = own | sys.stdlib_module_names | set(self.allowed)
        others = [
            f"{module} imports {imported}"
            for module in sorted(own)
            for imported in graph.find_modules_directly_imported_by(module) - permitted
        ]
        return ContractCheck(kept=not others, metadata={"others": others})

    def render_broken_contract(self, check):
        for line in check.metadata["others"]:
            output.print_error(line)
