import subprocess
import sys

BUILD_ALL = """
import relay.telegram.lean_import
import aiogram, pydantic

assert not aiogram.types.Message.__pydantic_complete__, "the import was not lean"
found = [getattr(package, name) for package in (aiogram.types, aiogram.methods) for name in package.__all__]
models = [each for each in found if isinstance(each, type) and issubclass(each, pydantic.BaseModel)]
for model in models:
    model.model_rebuild(_parent_namespace_depth=0)
assert len(models) > 500 and all(model.__pydantic_complete__ for model in models)
"""


def test_every_type_and_method_still_builds():
    subprocess.run([sys.executable, "-c", BUILD_ALL], check=True)
