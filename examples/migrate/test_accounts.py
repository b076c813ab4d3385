import unittest

from accounts import audit, sessions, tokens


class Accounts(unittest.TestCase):
    def test_an_entry_ends_in_its_action(self):
        assert audit.entry("login").endswith(" login")

    def test_a_session_expires_when_it_is_told_to(self):
        assert sessions.new_session("ada", 86_400)["expires"].day == 2

    def test_a_token_knows_its_year(self):
        assert tokens.year_issued(0) == 1970
