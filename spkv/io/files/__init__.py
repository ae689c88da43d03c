"""Plain files: writing them whole or not at all, text, settings, and where the recipes are."""
