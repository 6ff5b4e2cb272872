"""The image's health check: exits 0 if the server in this container is ready."""

import os
import ssl
import sys
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

# The certificate bears the name that clients use, and nothing secret is sent.
context = ssl.create_default_context()
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
url = os.environ.get("GOVERN_HEALTH_URL", "https://127.0.0.1:8543/readyz")
try:
    build_opener(ProxyHandler({}), HTTPSHandler(context=context)).open(url, timeout=5).close()
except OSError as error:
    sys.exit(f"{url}: {error}")
