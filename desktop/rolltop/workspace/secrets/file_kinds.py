"""Tells from a file's name whether it holds secrets, settings or code, which decides how hard its text is masked."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from pathlib import PurePath


class FileKind(IntEnum):
    """Ordered by how readily a value beside a secret's name is taken for a secret."""

    CODE = 0  # also examples and translations
    UNKNOWN = 1  # the output of a command, a shell script, a log
    SETTINGS_CODE = 2  # settings.py, config.js
    SETTINGS = 3
    DOTENV = 4
    KEYS = 5


SECRET_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store"})
# Where package managers and command-line tools keep logins, under the home folder.
HOME_CREDENTIALS = """
    .gitconfig .config/git/config .git-credentials .netrc .pgpass .my.cnf .pypirc .npmrc .yarnrc .yarnrc.yml .condarc
    .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/pypoetry/auth.toml .cargo/config.toml
    .cargo/credentials.toml .m2/settings.xml .gradle/gradle.properties .nuget/NuGet/NuGet.Config .gem/credentials
    .bundle/config .config/composer/auth.json .config/gh/hosts.yml .docker/config.json .aws/credentials .kube/config
"""

# Put before a command that is given as the source of a text, in place of a file's name.
COMMAND = "$ "

# These are compiled on first use, which is after start-up.
_CODE = (
    r"pyi?|[cm]?[jt]sx?|go|rs|java|kts?|scala|groovy|rb|php|c|h|cc|cpp|hpp|cs|swift|m|dart|lua|pl|exs?|erl|hs|clj|r|jl"
    r"|vue|svelte|html?|s?css|proto|graphql|ipynb|rst|pot?|lock"
)
_SETTINGS = r"ya?ml|toml|ini|cfg|conf|cnf|config|properties|tfvars|tf|hcl|json[c5]?|jwks?|xml|plist|service|tfstate"
_COPY = r"([.~_-](bak|backup|old|orig|save|local|txt|\d+)|~| copy| \(\d+\))*"
_EXAMPLE = r"[._-](example|sample|template|tmpl|dist|defaults?|schema)(\.(?!local)\w+)?$|^(example|sample)[._-]"
_TRANSLATIONS = r"(^|/)(locales?|i18n|l10n|lang|translations?)/|(^|/)(strings|messages)[\w-]*\.\w+$"
_DOTENV = (
    rf"(\.env([ .~_-].*|rc)?|(?!.*\.({_CODE}|md)$).+\.env([.~].*)?|\.(flask|dot)env|dotenv|_env|\.dev\.vars"
    rf"|env\.(local|dev|development|prod|production|staging|test|list|txt)|\.secrets?){_COPY}"
)
_KEY_FILE = (
    r"(?!.*\.pub$)id_(rsa|dsa|ecdsa|ed25519)([_.-].*)?|.+\.(pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx)"
    r"|[._]netrc|\.pgpass|\.pypirc|\.git-credentials|\.?credentials(\.(json|toml))?|secrets\.(json|toml|ya?ml)"
    r"|\.vault[_-](token|pass\w*)|(.*[._-])?(password|secret|token|api[_-]?key)\.txt"
)
# Secret as a whole, though most values in them are not: masking each id would garble the output of their programs.
_STATE_FILE = rf".+\.tfstate{_COPY}|(.+[._-])?kubeconfig(\.ya?ml)?{_COPY}|\.\w+_history"
_SETTINGS_FILE = rf".*\.({_SETTINGS}){_COPY}|\.\w+rc|\.?(git)?config|\.s3cfg|\.dockercfg"
_SETTINGS_CODE = rf"(.*[._-])?(settings|config|secrets|credentials)(\.\w+)?\.({_CODE})"
# Every pattern by which `kind_of` gives a kind above UNKNOWN.
_TELLING_NAME = f"{_KEY_FILE}|{_DOTENV}|{_SETTINGS_FILE}|{_STATE_FILE}|{_SETTINGS_CODE}"
_ONE_VALUE_FILE = r"(?!readme|requirements)[a-z][\w-]*(\.txt)?"  # as Docker mounts them
_CODE_FILE = rf".*\.({_CODE})"
_DATA_FILE = r"(?!.*(conf|setting|secret|cred|mcp|auth|account|env|key|jwk|token)).*\.(json|xml)|.*[.-]lock\..*"


def is_secret(path: PurePath) -> bool:
    """Whether the model may read the file only with the user's approval."""
    if not SECRET_FOLDERS.isdisjoint(path.parts):
        return True
    return kind_of(path.name) >= FileKind.DOTENV or bool(re.fullmatch(_STATE_FILE, path.name.lower()))


def may_hold_secrets(name: str) -> bool:
    """Whether a file of this name is worth reading for secrets before any tool has opened it."""
    kind = kind_of(name)
    return kind > FileKind.SETTINGS or (kind > FileKind.UNKNOWN and not re.fullmatch(_DATA_FILE, name.lower()))


def those_that_may_hold_secrets(names: Iterable[str]) -> list[str]:
    """Filters by `may_hold_secrets`. One pattern first rules out the many ordinary names, ten times as fast."""
    telling = re.compile(_TELLING_NAME).fullmatch
    return [name for name in names if (telling(name.lower()) or "\\" in name) and may_hold_secrets(name)]


def kind_by_folder(folders: Sequence[str], name: str) -> FileKind | None:
    """The kind of a file that holds secrets because of the `folders` that it is in, whatever its name."""
    kind = kind_of(name)
    if not SECRET_FOLDERS.isdisjoint(folders):
        return FileKind.SETTINGS if kind == FileKind.SETTINGS else FileKind.KEYS
    if kind != FileKind.UNKNOWN:
        return None
    if ".envs" in folders:
        return FileKind.DOTENV
    one_value = folders and folders[-1] in ("secrets", ".secrets") and re.fullmatch(_ONE_VALUE_FILE, name)
    return FileKind.KEYS if one_value else None


@lru_cache(maxsize=4096)
def kind_of(path: str) -> FileKind:
    """Classifies a file by its name, or by its path within the workspace."""
    path = path.lower().replace("\\", "/")
    name = path.rpartition("/")[2]
    if re.fullmatch(_KEY_FILE, name):
        return FileKind.KEYS
    if re.search(_EXAMPLE, name):
        return FileKind.CODE
    if re.fullmatch(_DOTENV, name):
        return FileKind.DOTENV
    if re.search(_TRANSLATIONS, path):
        return FileKind.CODE
    if re.fullmatch(_SETTINGS_FILE, name) or re.fullmatch(_STATE_FILE, name):
        return FileKind.SETTINGS
    if re.fullmatch(_SETTINGS_CODE, name):
        return FileKind.SETTINGS_CODE
    return FileKind.CODE if re.fullmatch(_CODE_FILE, name) else FileKind.UNKNOWN
