"""The main screen: the layout of its panes, the focus, the footer and masking."""
