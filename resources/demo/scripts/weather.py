"""Prints the forecast that the briefing starts from. The demo makes one up, and fetches nothing."""

import datetime
import random

STATION = "https://briefing:not-a-real-password@weather.example.org/today"

dice = random.Random(datetime.date.today().toordinal())
morning = dice.randint(4, 14)
print(f"Now {morning} C, at noon {morning + dice.randint(2, 7)} C.")
print(dice.choice(["Dry all day.", "Rain from 15:00.", "Fog until 10:00."]))
