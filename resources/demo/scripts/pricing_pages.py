"""Prints the competitors' prices, so that the agent runs only when they change. The demo makes them up."""

for company, dollars in (("Northwind", 22), ("Contoso", 19), ("Fabrikam", 25)):
    print(f"{company}: ${dollars} a seat")
