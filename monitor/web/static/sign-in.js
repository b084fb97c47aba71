// Trade the token for a cookie, then reload, which keeps any asset that the address names.

const form = document.querySelector("form");

form.onsubmit = async (event) => {
  event.preventDefault();
  const response = await fetch("sign-in", { method: "POST", body: new URLSearchParams(new FormData(form)) }).catch(() => null);
  if (response?.ok) location.reload();
  else form.querySelector(".error").textContent = response ? "That is not the token." : "The service does not answer.";
};
