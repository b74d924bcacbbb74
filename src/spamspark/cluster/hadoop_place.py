"""Places on the file systems that Spark has connectors for."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from spamspark.cluster.place import Child, Place
from spamspark.errors import UserError

S3_VARIABLES = {
    "endpoint": "AWS_ENDPOINT_URL",
    "endpoint.region": "AWS_DEFAULT_REGION",
    "access.key": "AWS_ACCESS_KEY_ID",
    "secret.key": "AWS_SECRET_ACCESS_KEY",
    "session.token": "AWS_SESSION_TOKEN",
}


@dataclass(frozen=True)
class HadoopPlace(Place):
    """Reached through Spark's JVM, and so with the cluster's connectors and credentials."""

    context: Any = field(compare=False, repr=False)

    def _open(self) -> tuple[Any, Any]:
        path = self.context._jvm.org.apache.hadoop.fs.Path(str(self))
        try:
            return path.getFileSystem(self.context._jsc.hadoopConfiguration()), path
        except Exception as error:
            cause = getattr(error, "java_exception", error)
            raise UserError(f"Spark cannot reach {self}: {cause}") from None

    @staticmethod
    def _child(found: Any) -> Child:
        modified = found.getModificationTime() / 1000
        return Child(found.getPath().getName(), found.isDirectory(), found.getLen(), modified)

    def info(self) -> Child | None:
        system, path = self._open()
        return self._child(system.getFileStatus(path)) if system.exists(path) else None

    def children(self) -> Iterator[Child]:
        system, path = self._open()
        return map(self._child, system.listStatus(path))

    def matches(self) -> list[Self]:
        system, path = self._open()
        found = system.globStatus(path) or []
        return [replace(self, path=status.getPath().toUri().getPath()) for status in found]

    def read(self) -> bytes:
        system, path = self._open()
        file = system.open(path)
        try:
            return bytes(self.context._jvm.org.apache.commons.io.IOUtils.toByteArray(file))
        finally:
            file.close()

    def write(self, data: bytes) -> None:
        system, path = self._open()
        file = system.create(path)
        try:
            file.write(bytearray(data))
        finally:
            file.close()

    def make_folder(self) -> None:
        system, path = self._open()
        system.mkdirs(path)

    def rename(self, target: Self) -> None:
        system, path = self._open()
        # Hadoop would move this folder inside an existing target.
        if target.info() or not system.rename(path, target._open()[1]):
            raise OSError(f"Cannot rename {self} to {target}")

    def replace(self, target: Self) -> None:
        target.delete()
        self.rename(target)

    def delete(self) -> None:
        system, path = self._open()
        system.delete(path, True)


def s3_variables(context: Any) -> dict[str, str]:
    """The variables that let PyArrow reach the store that Spark's S3 connector is set up for."""
    hadoop = context._jsc.hadoopConfiguration()
    found = {variable: hadoop.get(f"fs.s3a.{name}") for name, variable in S3_VARIABLES.items()}
    endpoint = found["AWS_ENDPOINT_URL"]
    if endpoint == "s3.amazonaws.com":  # Hadoop's default
        del found["AWS_ENDPOINT_URL"]
    elif endpoint and "://" not in endpoint:
        is_secure = hadoop.getBoolean("fs.s3a.connection.ssl.enabled", True)
        found["AWS_ENDPOINT_URL"] = f"{'https' if is_secure else 'http'}://{endpoint}"
    return {variable: value for variable, value in found.items() if value}
