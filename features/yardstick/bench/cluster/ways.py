"""The settings of each way to the far end. The ports are those of a private network."""

import os
import socket
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from .site import Site

NODE_CPUS = 8


@dataclass(frozen=True)
class Way:
    version: str
    daemons: Sequence[str]
    prefix: Sequence[str]  # runs the words after it at the far end
    has_queue: bool = False


async def ssh(site: Site) -> Way:
    etc = site.etc
    for key in ("host_key", "user_key"):
        await site.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    (etc / "known_hosts").write_text(f"far {(etc / 'host_key.pub').read_text()}")
    (etc / "sshd_config").write_text(f"""\
ListenAddress 127.0.0.1:2222
HostKey {etc}/host_key
AuthorizedKeysFile {etc}/user_key.pub
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
PidFile none
SetEnv {" ".join(f"{name}={value}" for name, value in site.env.items())}
""")
    (etc / "ssh_config").write_text(f"""\
HostName 127.0.0.1
Port 2222
HostKeyAlias far
IdentityFile {etc}/user_key
UserKnownHostsFile {etc}/known_hosts
BatchMode yes
""")
    version = await site.run("sh", "-c", "ssh -V 2>&1")
    daemon = '"$(command -v sshd)" -D -e -f sshd_config'
    return Way(version, [daemon], ["ssh", "-F", str(etc / "ssh_config"), "far"])


async def slurm(site: Site) -> Way:
    etc, host = site.etc, socket.gethostname().partition(".")[0]
    (etc / "munge.key").touch(0o600)
    (etc / "munge.key").write_bytes(os.urandom(128))
    (etc / "slurm.conf").write_text(f"""\
ClusterName=yardstick
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={etc}/munge.socket
StateSaveLocation={etc}/state
SlurmdSpoolDir={etc}/spool
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=far NodeHostname={host} NodeAddr=127.0.0.1 CPUs={NODE_CPUS}
PartitionName=all Nodes=far Default=YES
""")
    files = " ".join(f"--{it}-file={etc}/munge.{it}" for it in ("key", "pid", "seed"))
    after_munge = "until [ -S munge.socket ]; do sleep 0.1; done && exec"
    daemons = [
        f"munged --foreground --force --socket={etc}/munge.socket {files}",
        f"{after_munge} slurmctld -D",
        f"{after_munge} slurmd -D -N far",
    ]
    return Way(await site.run("srun", "--version"), daemons, ["srun", "--unbuffered"], True)


def is_daemon(words: list[str]) -> bool:
    """Whether a process of the far end is there without any job or login."""
    line, programs = " ".join(words), ("bash --norc", "munged", "slurmctld", "slurmd")
    return line.startswith(programs) or "[listener]" in line or "slurmscriptd" in line


WAYS: dict[str, Callable[[Site], Awaitable[Way]]] = {"ssh": ssh, "slurm": slurm}
PROGRAMS = {"ssh": ["ssh", "sshd"], "slurm": ["munged", "slurmctld", "slurmd", "srun"]}
