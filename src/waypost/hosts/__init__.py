"""The agent programs: one adapter each, over one shared decision about what to say."""
