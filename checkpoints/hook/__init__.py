"""The no-code door: flat fields in, a flat reply out, over the same functions as the API.

body → fields → instructions → handling → replies
"""
