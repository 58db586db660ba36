"""The root of the exception tree."""


class ChatcoreError(Exception):
    """A fault that the user can act on. Its text says what happened and what to do."""


class SettingError(ChatcoreError):
    """A flag, variable or config entry has an unknown name or a bad value."""


class StoreError(ChatcoreError):
    """The database cannot be read or written."""


class FileError(ChatcoreError):
    """A file is missing, unreadable, off limits or not in a format that Chatcore reads."""


class MessageTooLong(ChatcoreError):
    """The question does not fit the budget even with everything else left out."""


class NotAllowed(ChatcoreError):
    """A guest asked for something that only the owner may do."""
