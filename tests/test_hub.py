import os
import socket
import subprocess
import sys


def test_a_download_goes_through_a_proxy_as_desktops_spell_it(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(60)
        address = f"127.0.0.1:{proxy.getsockname()[1]}"
        variables = {k: v for k, v in os.environ.items() if not k.upper().endswith("_PROXY")}
        variables |= {"ALL_PROXY": f"socks://{address}", "HF_ENDPOINT": f"http://{address}"}
        variables |= {"HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": str(tmp_path)}
        program = "from chatcore import hub; hub.download('some/model', 'config.json')"
        with subprocess.Popen([sys.executable, "-c", program], env=variables) as child:
            try:
                with proxy.accept()[0] as connection:
                    assert connection.recv(1) == b"\x05"
            finally:
                child.kill()
