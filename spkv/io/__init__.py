"""Archives, audio and lists."""
