import ssl
from types import SimpleNamespace

import pytest
import trustme


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    files = SimpleNamespace(server_context=ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("plantwatch")
    server.configure_cert(files.server_context)
    pems = {
        "ca": authority.cert_pem,
        "other_ca": trustme.CA().cert_pem,
        "server": server.private_key_and_cert_chain_pem,
        "misnamed": authority.issue_cert("elsewhere.example").private_key_and_cert_chain_pem,
        "cert": client.cert_chain_pems[0],
        "key": client.private_key_pem,
    }
    for name, pem in pems.items():
        pem.write_to_path(folder / f"{name}.pem")
        setattr(files, name, str(folder / f"{name}.pem"))
    return files
