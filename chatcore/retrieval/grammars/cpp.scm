(class_specifier name: (_) @name body: (_)) @type
(alias_declaration name: (_) @name) @type
