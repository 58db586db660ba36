(function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @type
(object_declaration name: (_) @name) @type
(source_file (property_declaration (variable_declaration (identifier) @name)) @value)
