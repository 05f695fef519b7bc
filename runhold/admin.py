from runhold.accounts import admin

__all__ = ["admin"]
