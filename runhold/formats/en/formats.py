# Every time in the admin carries its zone.
DATETIME_FORMAT = "j M Y, H:i:s T"
