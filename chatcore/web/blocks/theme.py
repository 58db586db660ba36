"""The Gradio theme. Its colours are those of static/css/page/colours.css, light and dark."""

import gradio as gr

_COLOURS = {
    "var(--page)": "body_background_fill button_primary_text_color button_primary_text_color_hover",
    "var(--raised)": "background_fill_primary button_secondary_background_fill"
    " input_background_fill checkbox_background_color checkbox_label_background_fill"
    " table_even_background_fill",
    "var(--well)": "code_background_fill panel_background_fill table_odd_background_fill",
    "var(--tint)": "background_fill_secondary button_secondary_background_fill_hover"
    " checkbox_label_background_fill_hover",
    "var(--line)": "border_color_primary input_border_color button_secondary_border_color"
    " button_secondary_border_color_hover checkbox_label_border_color table_border_color",
    "var(--ink)": "body_text_color button_secondary_text_color button_primary_background_fill"
    " button_primary_border_color",
    "var(--soft)": "body_text_color_subdued block_title_text_color block_label_text_color"
    " input_placeholder_color checkbox_border_color button_primary_background_fill_hover"
    " button_primary_border_color_hover",
    "var(--accent)": "link_text_color border_color_accent input_border_color_focus slider_color"
    " loader_color checkbox_background_color_selected checkbox_border_color_selected"
    " checkbox_label_border_color_selected",
    "var(--accent-wash)": "color_accent_soft checkbox_label_background_fill_selected",
    "var(--bad)": "error_text_color error_icon_color",
    "var(--bad-wash)": "error_background_fill",
    "transparent": "block_background_fill",
    "0px": "block_border_width",
    "1px": "input_border_width button_border_width checkbox_label_border_width",
}
"""Each value, and the theme's variables that take it in both schemes."""


def page_theme() -> gr.themes.Base:
    in_both_schemes = {
        name + scheme: value
        for value, names in _COLOURS.items()
        for name in names.split()
        for scheme in ("", "_dark")
    }
    theme = gr.themes.Base(
        primary_hue="indigo",
        neutral_hue="zinc",
        font=["-apple-system", "Segoe UI", "Inter", "system-ui", "sans-serif"],
        font_mono=["ui-monospace", "Menlo", "Consolas", "Liberation Mono", "monospace"],
    )
    return theme.set(
        **in_both_schemes,
        color_accent="var(--accent)",
        layout_gap="12px",
        form_gap_width="0px",
        block_padding="0px",
        block_title_text_size="13px",
        input_padding="8px 11px",
        input_radius="10px",
        checkbox_label_padding="5px 10px",
        checkbox_label_text_size="13px",
        button_small_padding="3px 9px",
        button_medium_padding="4px 12px",
        button_large_padding="6px 14px",
        **{
            f"button_{size}_{name}": value
            for size in ("small", "medium", "large")
            for name, value in (("radius", "9px"), ("text_size", "13px"), ("text_weight", "500"))
        },
    )
