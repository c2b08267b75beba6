def pytest_addoption(parser):
    group = parser.getgroup("installs")
    group.addoption("--python", help="The Python to install into, as uv takes it. Default: this one.")
    group.addoption("--lowest", action="store_true", help="With uv, take the lowest declared versions.")
    group.addoption("--torch", help="A requirement or wheel to install first wherever torch is needed.")
