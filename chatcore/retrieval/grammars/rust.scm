(function_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(type_item name: (_) @name) @type
(const_item name: (_) @name) @value
(static_item name: (_) @name) @value
(use_declaration argument: (_) @import)
(mod_item name: (_) @import !body)
(mod_item name: (_) @module (#match? @module "^tests?$") body: (_)) @tests
