"""What a handler does before its first invocation.

Lambda gives an environment a whole processor while it initialises, and afterwards only the share
that its memory buys. So the clients that nearly every invocation needs are built here.
"""

import gc
import os

from tagbind.app import App
from tagbind.settings import Settings


def start(*clients: str) -> App:
    """Builds these clients, and those of the table and queues. Others are built on first use."""
    try:
        app = App(Settings.read(os.environ))
        for name in ("dynamodb", "sqs", *clients):
            client = getattr(app.clients, name)
            # Asking about any operation loads the service's paginators.
            client.can_paginate(next(iter(client.meta.method_to_api_mapping)))
        # botocore's models stay for good, so no collection need ever walk through them.
        gc.freeze()
        return app
    finally:
        gc.enable()
