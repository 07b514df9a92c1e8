"""The English words of which dates are made, as tables and as parts of patterns. Light."""

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # the first month of each, in the north
NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3, "few": 3} | {word: n for n, word in enumerate(NUMBERS)}
UNIT_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}

# None of these patterns has a capturing group, so each can stand anywhere in a larger one.
ISO_DAY = r"\d{4}-\d\d-\d\d"
ORDINAL = "(?:st|nd|rd|th)"
MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
SEASON = f"(?:{'|'.join(SEASONS)})"
COUNT = rf"(?:\d{{1,3}}|{'|'.join(COUNTS)})"
UNIT = f"(?:{'|'.join(UNIT_DAYS)})"
