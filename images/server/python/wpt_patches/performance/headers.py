"""Parses request headers without the email package's general parser."""

import email.parser
import http.client
import re

HEADER_PATTERN = re.compile(r"([!-9;-~]+):[ \t]*+([^\r\n]*+)\r\n")
HEADER_BLOCK_PATTERN = re.compile(rf"(?:{HEADER_PATTERN.pattern})*\r\n")
original_parsestr = email.parser.Parser.parsestr


def parse_message(self, text, headersonly=False):
    """Parses well-formed HTTP headers faster than the email parser, which gets all other input."""
    if self._class is not http.client.HTTPMessage or not HEADER_BLOCK_PATTERN.fullmatch(text):
        return original_parsestr(self, text, headersonly)
    message = http.client.HTTPMessage()
    message._headers = HEADER_PATTERN.findall(text)
    message.set_payload("")
    return message


email.parser.Parser.parsestr = parse_message
# wpt calls this method for each header. It searches all header names for a colon, which none has.
http.client.HTTPMessage.getallmatchingheaders = lambda self, name: []
