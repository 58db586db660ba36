"""The Gradio Blocks app: its layout, its theme, and the owner's controls with their handlers.

Importing this package loads Gradio, which takes a second or two.
"""

from chatcore.web.gradio_import import import_gradio

import_gradio()
