"""The pages of the settings. Each module has a `create_page`, and is imported when its page is first shown."""
