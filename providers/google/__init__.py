"""Gmail, Calendar, Drive and Contacts, by Google's REST APIs, with the account of whoever is asking."""
