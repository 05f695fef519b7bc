// What the user typed at sign-in, tidied and checked.

const baseUrl = (z, bundle) => {
  const typed = String(bundle.authData.base_url ?? '').trim();
  const url = /^https?:\/\//i.test(typed) && URL.canParse(typed) && new URL(typed);
  // In https://a.example@b.example, the host is not the one that a reader sees first.
  if (!url || url.username || url.password || url.search || url.hash) {
    throw new z.errors.Error(
      'The Runhold address must look like https://runhold.example.com. ' +
        'It may have a path, but no user name, ? or #.',
      'bad_address',
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
};

const token = (z, bundle) => {
  const typed = String(bundle.authData.api_token ?? '').trim();
  // The HTTP library would refuse such a header too, but would quote the token in its error.
  if (!/^[!-~]+$/.test(typed)) {
    throw new z.errors.Error(
      'The API token is blank, or has a space or an odd character in it. Copy it again.',
      'bad_token',
    );
  }
  return typed;
};

module.exports = { baseUrl, token };
