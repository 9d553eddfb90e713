"""One pass through the pages in Firefox. Playwright drives only its own build, so this uses WebDriver."""

from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from lcn_sen_experiments.processes import free_port


@pytest.fixture
def firefox(need, tmp_path):
    how = "conda install -c conda-forge firefox geckodriver"
    options = webdriver.FirefoxOptions()
    options.binary_location = str(Path(need("firefox", how)).resolve())
    options.add_argument("-headless")
    # Whatever it would fetch for itself goes to a closed port. It takes no proxy for loopback.
    nowhere = f"127.0.0.1:{free_port()}"
    options.proxy = webdriver.Proxy({"proxyType": "manual", "httpProxy": nowhere, "sslProxy": nowhere})
    service = webdriver.FirefoxService(need("geckodriver", how), log_output=str(tmp_path / "firefox.log"))
    with webdriver.Firefox(options, service) as driver:
        yield driver


def test_from_the_overview_to_a_failure_and_the_playground(firefox, dashboard, failed_run):
    def find(selector, text=""):
        def shown(_):
            found = firefox.find_elements("css selector", selector)
            return next((each for each in found if each.is_displayed() and text in each.text), None)

        return WebDriverWait(firefox, 60, 0.1, [StaleElementReferenceException]).until(shown, selector)

    firefox.set_window_size(1280, 1000)
    firefox.get(dashboard.url)
    find("#services .badge", "healthy")
    firefox.get(f"{dashboard.url}/run?id={failed_run.id}")
    find("#failures a", "not found").click()
    find("[name=about]").send_keys("red keys", Keys.ENTER)
    find("#rows mark", "red key")
    find("#rows a").click()
    find("#outcome", "there is no purple ball")
    find("#forward").click()
    find("#position", "Step 1 of")
    ActionChains(firefox).send_keys(Keys.SPACE).perform()
    find("#play", "Pause")
    firefox.back()
    assert find("[name=about]").get_property("value") == "red keys"
    find("nav a", "Playground").click()
    find("#suggestions button").click()
    assert find("#turns .badge").text == "finished"
