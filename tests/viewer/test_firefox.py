"""The tests that depend most on the browser, in Firefox. FLUORO_BROWSER=firefox runs any other."""

import unittest

import test_moving
import test_page
from browser import Firefox


class Moving(test_moving.Moving):
    BROWSER = Firefox


class Server(test_page.Server):
    BROWSER = Firefox


if __name__ == "__main__":
    unittest.main()
