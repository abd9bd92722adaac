"""A certificate authority for the tests, made with the openssl command."""

import ssl

from harness.network import BROKER_HOST
from harness.programs import output_of

SUBJECTS = {"server": "/CN=first", "renewed": "/CN=second", "alice": "/CN=alice",
            "revoked": "/CN=revoked", "nameless": "/O=Nameless"}


class Certificates:
    """Each has NAME.pem and NAME.key. "stranger" signed its own, and revoked.crl lists one."""

    def __init__(self, folder):
        self.folder = folder
        self.ca = self._issue("ca", "/CN=Test CA")
        self._issue("stranger", "/CN=alice")
        for name, subject in SUBJECTS.items():
            self._issue(name, subject, "-CA", self.ca, "-CAkey", self.key("ca"),
                        "-addext", "basicConstraints=CA:FALSE",
                        "-addext", f"subjectAltName=IP:127.0.0.1,IP:{BROKER_HOST}")
        (folder / "index").touch()
        (folder / "ca.conf").write_text(
            f"[ca]\ndefault_ca=own\n[own]\ndatabase={folder}/index\ndefault_md=sha256\n")
        authority = ["openssl", "ca", "-config", folder / "ca.conf", "-cert", self.ca,
                     "-keyfile", self.key("ca"), "-crldays", 2]
        self.empty_list, self.revocations = folder / "empty.crl", folder / "revoked.crl"
        output_of(*authority, "-gencrl", "-out", self.empty_list)
        output_of(*authority, "-revoke", self.pem("revoked"))
        output_of(*authority, "-gencrl", "-out", self.revocations)

    def _issue(self, name, subject, *flags):
        output_of("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                  "-nodes", "-days", 2, "-subj", subject, "-out", self.pem(name),
                  "-keyout", self.key(name), *flags)
        return self.pem(name)

    def pem(self, name):
        return self.folder / f"{name}.pem"

    def key(self, name):
        return self.folder / f"{name}.key"

    def table(self, name="server", **keys):
        """The keys of a [listener.tls]."""
        return {"certificate": self.pem(name), "key": self.key(name), **keys}

    def context(self, name=None, version=None):
        """A client's, with that certificate."""
        context = ssl.create_default_context(cafile=self.ca)
        if name:
            context.load_cert_chain(self.pem(name), self.key(name))
        if version:
            context.minimum_version = context.maximum_version = version
        return context
